// A check of every kernel of an engine, at full size and in about the time of one read: GPU compilers do miscompile.
#pragma once

#include "engine/engine.h"

bool passesKnownAnswer(Engine& engine);
