// Every stage that a back end can run.
#pragma once

#include <variant>

#include "kernels/scene/switch_off.h"
#include "kernels/stages/admit.h"
#include "kernels/stages/check.h"
#include "kernels/stages/detail.h"
#include "kernels/stages/direct.h"
#include "kernels/stages/discover.h"
#include "kernels/stages/focus_trial.h"
#include "kernels/stages/movers.h"
#include "kernels/stages/outdate.h"
#include "kernels/stages/picture.h"
#include "kernels/stages/pose.h"
#include "kernels/stages/probe.h"
#include "kernels/stages/reference.h"
#include "kernels/stages/resolve.h"
#include "kernels/stages/schedule.h"
#include "kernels/stages/submitted.h"
#include "kernels/stages/survey.h"
#include "kernels/stages/trace.h"

namespace remora {

using Stage =
    std::variant<LookAround, VisitSpots, WantSampledCells, InsertRequests, Evict, WeighCells,
                 QueueSurveys, AllocatePaths, SurveyCells, TraceCells, ApplySurveys, DepositSamples,
                 FitGuides, SmoothRows, Resolve, FlagDetail, OutdateSurveys, OutdateCells,
                 EndStream, LinkCells, PlanChecks, TraceChecks, PoolChecks, SpreadChange,
                 FindMovers, OutdateGuides, RestoreCells, CastRays, TraceReceivers, SwitchOff,
                 ScoreProbePlaces, TraceProbes, OutlineFoci, KeepFoci, ReviewFoci, QueueFocusTrials,
                 TryFoci, AdoptFoci, TraceDirect, TracePixels, PoseVertices, PoseTriangles,
                 RefitNodes, RefitEmitters>;

}  // namespace remora
