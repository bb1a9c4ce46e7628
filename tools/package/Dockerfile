# An image that joins GIMPS and works. Build it in the folder of an unpacked Linux release:
#   docker build -t gpuowl .
#   docker run --gpus all -e GIMPS_USER=NAME -v gimps:/gimps --stop-timeout 60 gpuowl
# Words after the image's name are flags of gpuowl, in place of those in CMD.
ARG BASE=debian:12-slim
FROM $BASE

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 python3-requests \
    && rm -rf /var/lib/apt/lists/*

# An address, or a file in this folder.
ARG AUTOPRIMENET=https://raw.githubusercontent.com/tdulcet/AutoPrimeNet/main/autoprimenet.py
ADD --chmod=755 $AUTOPRIMENET /usr/local/bin/autoprimenet
COPY gpuowl /usr/local/bin/

# NVIDIA's container runtime then brings the driver: OpenCL and CUDA, and NVML for the sensors.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

# All that must outlast the container, the compiled kernels included.
ENV XDG_CACHE_HOME=/gimps/.cache
VOLUME /gimps
WORKDIR /gimps

HEALTHCHECK --interval=1m --start-period=10m CMD ["gpuowl", "-health"]
ENTRYPOINT ["/bin/sh", "-c", "exec gpuowl -join \"${GIMPS_USER:?set it to your PrimeNet user name}\" \"$@\"", "gpuowl"]
CMD ["-device", "all"]
