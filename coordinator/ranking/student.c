#include "coordinator/ranking/student.h"

#include <math.h>
#include <stdbool.h>

enum {
    HALVINGS = 60
};

/* The probability that |t| is below sqrt(freedom) × tan(angle), which for whole degrees of freedom
 * is a finite sum (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
static double mass_within(int freedom, double angle)
{
    const bool odd = freedom % 2;
    const double cosine = cos(angle);
    double term = odd ? cosine : 1;
    double sum = 0;

    for (int power = odd; power <= freedom - 2; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_limit(int freedom, double tails)
{
    double low = 0;
    double high = M_PI_2;

    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (low + high) / 2;

        *(mass_within(freedom, middle) < 1 - tails ? &low : &high) = middle;
    }
    return sqrt(freedom) * tan(high);
}
