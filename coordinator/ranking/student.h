/* Student's t distribution. */
#pragma once

/* The t that is exceeded in size with the probability `tails`. Needs one degree of freedom or more.
 */
double student_limit(int freedom, double tails);
