// For the `bounds` stage of a classifier: the radius of each logit less that of the row's own
// class. Subtracting the weights first is far sharper than subtracting the boxes.
#ifndef DINN_MODEL_CONTRAST_H
#define DINN_MODEL_CONTRAST_H

#include "model/network.h"

// A pair is (own class, other class).
typedef struct {
    tensor differences, sizes, by_size; // pairs x inputs
    tensor by_pair;                     // rows x pairs
    tensor signs;                       // pairs x classes: what makes those differences
} contrast;

dinn_status contrast_open(contrast *c, tensor_pool *pool, const network *net, size_t rows);
// From the radii of the last layer's inputs. `labels` has a 1 at each row's class.
void contrast_forward(const network *net, const contrast *c, tensor out, tensor radii,
                      tensor labels);
// Adds to the gradient by the last layer's weights, and gives that by the radii unless `before` has
// no buffer.
void contrast_backward(const network *net, const contrast *c, tensor gradient, tensor before,
                       tensor delta, tensor radii, tensor labels);

#endif
