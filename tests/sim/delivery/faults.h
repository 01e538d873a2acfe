/* What befalls a world: faults, and its operators' acts. */
#pragma once

/* Who took the last step, and is the likeliest to be struck. */
struct target {
    int coordinator;
    int worker;
};

void faults_strike(struct target target);
void faults_age_leader(void); /* Hours pass, of which no standby learns. */

void operator_enqueue(void);
void operator_act(void);
void operator_relent(void); /* Resumes every campaign, and lifts every budget. */
