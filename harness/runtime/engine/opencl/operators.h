/* What the device's operators share. Each stands in for a row of ops/table.c. */
#pragma once

#include "../ops/image.h"
#include "tensors.h"

/* convolution.c */

op_create device_create_conv, device_create_conv_transpose, device_create_matmul;
op_lower device_lower_conv, device_lower_conv_transpose, device_lower_matmul;

/* operators.c */

/* The node being created has no kernel. `detail` follows the operator's name. */
_Noreturn void device_lacks(loader *l, const char *detail);
/* Arguments that hold only the activation, which must have a kernel. */
arguments device_activation(loader *l, activation f);
void device_window(arguments *a, window w);
/* From NHWC, in which windows are fitted, to NCHW. */
shape device_shape(shape s);
