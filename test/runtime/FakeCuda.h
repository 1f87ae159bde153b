#include "test/runtime/fake/Control.h"
