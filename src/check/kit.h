/* What every family of checks includes. */
#pragma once

#include "check/kit/events.h"
#include "check/kit/own_program.h"
#include "check/kit/records.h"
#include "check/kit/sets.h"
#include "check/kit/signals.h"
#include "check/kit/verdict.h"
#include "check/kit/work.h"
