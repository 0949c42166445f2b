/* Worker processes and the channels to them: starting, talking, logging and ending. */
#ifndef AGENT_WORKERS_H
#define AGENT_WORKERS_H

#include "plan.h"
#include "sensors.h"

typedef enum {
    CALL_NONE, CALL_START, CALL_LOAD, CALL_CLONE, CALL_RUN, CALL_UNLOAD, CALL_EXIT, CALL_KINDS
} Call;

typedef enum { LIMIT_ADDRESSES, LIMIT_DESCRIPTORS, LIMIT_WRITES, LIMIT_KINDS } Limit;

/* In the case's folder: where the workers work, and where their processes write what they load. */
#define WORK "work"
#define TRACES "traces"

enum { NEW_SHAPE = -2 };

typedef struct Worker Worker;

typedef struct {
    pid_t pid;
    int64_t found;
} Relative;

/* One thread of a worker. */
typedef struct {
    Worker *worker;
    const LanePlan *plan;
    int number; /* in the plan; UNKNOWN for a keeper */
    int slot;   /* its place in the worker, and that of its predictor */

    int requests, replies, output_file;
    pid_t thread;
    const char *outputs;
    size_t capacity;
    char reply[4096];
    size_t reply_size;

    Call call; /* the one that is unanswered */
    int64_t sent, intended, inferences_when_sent, processor_time_when_sent;
    int sample; /* or NEW_SHAPE */

    /* Its predictor. */
    bool loaded;
    int threads, last_sample, shape;
    int64_t runs, runs_left;

    int64_t loads, turns, runs_in_process, attempts_in_phase, rest_until;
    uint64_t random;
} Lane;

struct Worker {
    int number;
    Lane *lanes;
    int lane_count;
    Lane *keeper; /* lanes[0], if the lanes borrow or clone one predictor: it only loads that */
    int turn;

    pid_t child; /* 0 when there is no process; it leads a process group */
    pid_t pid;   /* from its greeting: the child, unless a launcher stands between */
    int log;
    char tail[8192], withheld[4096]; /* of its log; what is withheld may be the start of a secret */
    bool retiring, killed_by_fault;
    int64_t inferences, loads;

    Relative family[64];
    int family_count;

    bool takes_prefixes; /* from its greeting: limits to set on itself, and a time to begin */
    int64_t instant;     /* for the requests that are being sent, or 0 */
    bool limited[LIMIT_KINDS];
    char limit_requests[LIMIT_KINDS][48];

    Usage usage;
    int64_t reported_at, reported_work;
};

/* One more than the plan can ask for: the last is the fresh twin of the first. */
extern Worker workers[MAX_LANES + 1];
extern int worker_count;
extern bool driver_is_faulted; /* for the workers that start from now on */
extern int64_t greetings;
extern int64_t ended_peak; /* the most that any ended worker held, or a child that it waited for */

#define EACH_WORKER(w) for (Worker *w = workers; w < workers + worker_count; w++)
#define EACH_LANE(l, w) for (Lane *l = (w)->lanes; l < (w)->lanes + (w)->lane_count; l++)
#define EACH_RELATIVE(r, w) \
    for (const Relative *r = (w)->family; r < (w)->family + (w)->family_count; r++)

/* What a variable is in a worker's environment, or NULL. */
const char *worker_variable(const char *name);

/* Lays out a worker for the lanes that the plan gives to `process`. */
Worker *worker_add(int process);

void worker_start(Worker *worker);
void worker_read_log(Worker *worker);
void worker_ask_to_exit(Worker *worker);
bool worker_has_exited(const Worker *worker);

/* Kills whatever is left of it, and gives its wait status. */
int worker_end(Worker *worker);

void lane_send(Lane *lane, Call call, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The lane's reply, once it is whole. */
char *lane_receive(Lane *lane);

/* Follows the worker in enlarging the output file. */
void lane_map_outputs(Lane *lane);

/* A child that dies with the agent and has the default signal handling. */
pid_t fork_bound(void);

#endif
