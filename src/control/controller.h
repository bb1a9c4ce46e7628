// The controls of one process. Its threads listen for orders and keys, decide when to pause, read the sensors, publish
// the LiveState and watch for a hung device. Each worker has a Governor that carries this out.
#pragma once

#include <list>
#include <thread>
#include <vector>

#include "control/autoprimenet.h"
#include "control/governor.h"
#include "control/orders.h"

namespace gpuowl::control {

class Controller {
 public:
  // Only the copy that holds the folder's lock takes orders, publishes its state and pauses by the clock or for other
  // programs. Workers whose cards have the same label share that card.
  enum class Role { ownsFolder, visitor };
  Controller(ControlSettings settings, const std::filesystem::path& folder, Role processRole,
             const std::vector<CardName>& cardOfEachWorker);
  ~Controller();

  Governor& governor(std::size_t worker) { return *std::next(governors.begin(), static_cast<std::ptrdiff_t>(worker)); }
  // Has all workers save and end, as the process must. For any thread.
  void evacuate() { shared.evacuating = true; }
  // From now on, and until this goes.
  void keepClient(CommandLine command, std::vector<std::string> flags) {
    client.emplace(shared, std::move(command), std::move(flags));
  }

 private:
  WatchedCard& cardNamed(const CardName& name);
  void keepOrders(const LiveState& before);
  void listen();
  void obey(Order order);
  void pressKey(std::string_view key);
  void decide();
  std::vector<Order> lookAround();
  void publish(bool evenIfUnchanged);
  void senseHeat();
  void watch();

  Shared shared;
  Role role;
  std::list<WatchedCard> cards;
  std::list<Governor> governors;
  std::optional<ClientKeeper> client;

  // The listening thread's own.
  LiveState live;
  std::string awaitedProgram;    // one of -pauseWhile that is running
  Stopwatch sinceSlowLook;       // at the running programs and the pool
  std::filesystem::path record;  // in the pool

  std::vector<std::jthread> threads;
};

}  // namespace gpuowl::control
