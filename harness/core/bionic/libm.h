/* What libm.so gives, one to a line. */

double ceil(double);
double floor(double);
float floorf(float);
double fmax(double, double);
double fmin(double, double);
float powf(float, float);
float sqrtf(float);
