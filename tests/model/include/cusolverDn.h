#pragma once

#include "model_libraries.h"
