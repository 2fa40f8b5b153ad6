/* Detectors, for the calls that use them. */
#pragma once

#include "cells/detector_tables.h"
#include "core/call.h"

/* The tables on the computing device. A call that may wait puts them there if they are not yet.
 * `detector` may be NULL. */
detector_tables shoal_detector_tables(shoal_context *context, const shoal_detector *detector);
