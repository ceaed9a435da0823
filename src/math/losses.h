#pragma once

#include <cmath>

#include "base/host_device.h"

namespace qrush {

/// One sample's loss, and its derivative with respect to the prediction.
struct SampleLoss {
  float value;
  float slope;
};

/// One sample's loss, and the error that its priority follows.
struct PredictionLoss {
  float value;
  float error;
};

/// Quadratic within 1 of the target and linear beyond, so that no sample pulls harder than 1.
QRUSH_HOST_DEVICE inline SampleLoss huber_loss(float prediction, float target) {
  const float error = prediction - target;
  if (std::abs(error) <= 1) return {0.5F * error * error, error};
  return {std::abs(error) - 0.5F, std::copysign(1.0F, error)};
}

QRUSH_HOST_DEVICE inline SampleLoss squared_loss(float prediction, float target) {
  const float error = prediction - target;
  return {error * error, 2 * error};
}

}  // namespace qrush
