#pragma once

#include "db/base/dominators.h"
