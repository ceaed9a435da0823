#pragma once

#include <memory>

#include "device/cpu/kernels.h"

namespace qrush::cpu {

class ForwardPass;

/// How the CPU runs one kind of operation. It holds no state, so passes share it.
class Layer {
 public:
  virtual ~Layer() = default;

  /// Takes what a band of the output needs beyond its values, masks and gradients. It finds
  /// `band.rows` with room for every position.
  virtual void allocate(const LayerView& layer, int y, Band& band, Arena& arena) const = 0;

  /// Fills the output's rows and values, and after a ReLU their masks.
  virtual void forward(const LayerView& layer, const ForwardPass& pass) const = 0;

  /// From the output's gradients to the inputs'. Where an input comes from a ReLU that was shut,
  /// its gradient is left zero.
  virtual void backward(const LayerView& layer, const ForwardPass& pass) const = 0;

  /// Writes the rows of a tile's gradient that are not zero, and returns their mask.
  virtual uint64_t weight_gradient(const LayerView& /*layer*/, TileIndex /*tile*/,
                                   float* /*gradient*/) const {
    return 0;
  }
};

/// A layer whose work divides into bands. Threads, masks and ReLUs are seen to here.
class BandLayer : public Layer {
 public:
  void forward(const LayerView& layer, const ForwardPass& pass) const final;
  void backward(const LayerView& layer, const ForwardPass& pass) const final;

 private:
  /// Fills the rows and values of output band `y`, from before any ReLU.
  virtual void forward_band(const LayerView& layer, const ForwardPass& pass, int y) const = 0;

  /// Adds to the gradients of band `y` of each input.
  virtual void backward_band(const LayerView& layer, const ForwardPass& pass, int y) const = 0;
};

/// A Linear without padding, which multiplies each distinct input once and skips its zeros.
std::unique_ptr<Layer> make_sparse_linear();

/// Any other, for the best instruction set that this machine has.
std::unique_ptr<Layer> make_band_layer(const OperationKind& kind);

}  // namespace qrush::cpu
