// What every kind of work does with a factor of 2^p - 1: checks it, lists it and announces it.
#pragma once

#include <string_view>

#include "formats/task.h"

namespace gpuowl::run {

// Whether q is above 1 and divides 2^exponent - 1.
bool isDivisor(const mpz_class& q, u64 exponent);
bool isKnown(const mpz_class& factor, const Task& task);
// Throws InputError for a known factor that is none.
void checkEachKnownFactor(const Task& task);

// "23,89".
std::string factorList(const std::vector<mpz_class>& factors);
void sayFactor(u64 exponent, const mpz_class& factor, std::string_view method);

}  // namespace gpuowl::run
