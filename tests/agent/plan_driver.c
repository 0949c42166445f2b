/* For each line of input, a child reads the file "plan" and touches all that the agent would.
 * The answer is its exit status: 0 if the plan was taken, and 1 if it was refused. */
#include "plan.h"

#include <assert.h>
#include <sys/wait.h>

static volatile double sink;

static void touch(const Words *words) {
    for (int i = 0; i < words->count; i++) sink = (double)strlen(words->at[i]);
    assert(!words->count || !words->at[words->count]);
}

static void walk(void) {
    const Words *lists[] = {&plan.command, &plan.environment, &plan.options, &plan.faults,
                            &plan.needs,   &plan.cpus,        &plan.thread_counts,
                            &plan.driver_environment, &plan.secrets, &plan.programs};
    for (int i = 0; i < COUNT(lists); i++) touch(lists[i]);
    sink = *plan.command.at[0] + *plan.options.at[0] + *plan.inputs + *plan.goldens;
    sink = (double)(now() + plan.duration + 2 * plan.patience);
    sink = (double)(plan.duration / (plan.ramp_steps + 1));
    assert(plan.processes <= MAX_LANES);
    int dealt[MAX_LANES] = {0};
    for (int i = 0; i < plan.lane_count; i++) {
        const LanePlan *lane = &plan.lanes[i];
        assert(lane->process < plan.processes);
        assert(++dealt[lane->process] <= plan.lane_count / plan.processes + 1);
        sink = (double)strlen(lane->model) + atoi(plan.thread_counts.at[0]) + i % lane->sample_count;
        for (int s = 0; s < lane->sample_count; s++) {
            const Sample *sample = &plan.samples[lane->first_sample + s];
            assert(sample->input_offset >= 0 && sample->golden_offset >= 0);
            assert(sample->golden_count >= 0 && sample->shape >= 0);
        }
    }
    for (int process = 0; process < plan.processes; process++) assert(dealt[process]);
}

int main(void) {
    for (int status; getchar() == '\n';) {
        if (!fork()) plan_read("plan"), walk(), _exit(0);
        wait(&status);
        printf("%d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
        fflush(stdout);
    }
    return 0;
}
