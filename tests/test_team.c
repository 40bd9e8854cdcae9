// Sums over a team, whose ranks are threads here, against MPFR.
#include <pthread.h>
#include <string.h>

#include "oracle.h"
#include "train/ranks/courier.h"

enum { MOST_RANKS = 5, MOST_COUNT = 101 };

typedef struct {
    pthread_barrier_t barrier;
    const void *sent[MOST_RANKS];
    size_t bytes[MOST_RANKS];
    int to[MOST_RANKS];
} post;

typedef struct {
    post *shared;
    dinn_team team;
    size_t count;
    span terms[MOST_COUNT], on_device[MOST_COUNT], on_host[MOST_COUNT];
    dinn_precision precision;
    int told;
    bool mismatched, any;
    dinn_status status;
} member;

static bool exchange(void *context, int to, const void *sent, size_t sent_bytes, int from,
                     void *received, size_t received_bytes) {
    member *m = context;
    post *p = m->shared;
    p->sent[m->team.rank] = sent;
    p->bytes[m->team.rank] = sent_bytes;
    p->to[m->team.rank] = to;
    pthread_barrier_wait(&p->barrier);
    if (p->bytes[from] == received_bytes && p->to[from] == m->team.rank)
        memcpy(received, p->sent[from], received_bytes);
    else
        m->mismatched = true;
    pthread_barrier_wait(&p->barrier);
    return true;
}

static dinn_status take_part(member *m, tensor_pool *pool) {
    courier c;
    tensor row = pool_intervals(pool, m->precision, 1, m->count, m->terms);
    TRY(courier_open(&c, pool, &m->team, row));
    courier_sum(&c, pool->backend, row, MAP_ADD);
    courier_spread(&c, row);
    TRY(pool_read(pool, m->on_device, row));
    memcpy(m->on_host, m->terms, sizeof m->terms);
    TRY(team_add_spans(&m->team, m->on_host, m->count));
    m->told = 100 + m->team.rank;
    m->any = m->team.rank == m->team.size - 1;
    TRY(team_agree(&m->team, &m->told, sizeof m->told));
    return team_any(&m->team, &m->any);
}

// Every other rank moves its numbers as a card would have to.
static void *run_rank(void *context) {
    member *m = context;
    backend_ops ops = reference_backend;
    dinn_backend backend = {&ops};
    tensor_pool pool = {&backend};
    ops.on_host = m->team.rank % 2;
    m->status = take_part(m, &pool);
    pool_free(&pool);
    return nullptr;
}

static void check_sum(const member *members, int size, size_t at) {
    MPFR_DECL_INIT(sum, EXACT_BITS);
    double magnitude = 0;
    mpfr_set_zero(sum, 1);
    for (int r = 0; r < size; r++) {
        mpfr_add_d(sum, sum, members[r].terms[at].lower, MPFR_RNDN);
        magnitude += fabs(members[r].terms[at].lower);
    }
    span exact = {mpfr_get_d(sum, MPFR_RNDD), mpfr_get_d(sum, MPFR_RNDU)},
         found = members->on_device[at];
    REQUIRE(contains(found, exact) && contains(members->on_host[at], exact),
            "%d ranks miss element %zu", size, at);
    assert_true(span_width(found) <=
                size * magnitude * (members->precision == DINN_FLOAT32 ? 0x1p-23 : 0x1p-52));
}

static void sums_are_outward_and_the_same_in_every_rank(void **state) {
    for (int trial = 0; trial < 80; trial++) {
        static member members[MOST_RANKS];
        int size = 2 + trial % (MOST_RANKS - 1);
        size_t count = 1 + draw_below(trial % 3 ? MOST_COUNT : MOST_RANKS);
        dinn_precision precision = draw_below(2);
        post shared;
        pthread_t threads[MOST_RANKS];
        pthread_barrier_init(&shared.barrier, nullptr, (unsigned)size);
        for (member *m = members; m < members + size; m++) {
            *m = (member){
                &shared, {(int)(m - members), size, exchange, m}, count, .precision = precision};
            for (size_t at = 0; at < count; at++)
                m->terms[at] = span_point(
                    narrowed(ldexp(draw_between(-1, 1), (int)draw_below(30)), precision));
        }
        for (int r = 0; r < size; r++)
            assert_int_equal(pthread_create(&threads[r], nullptr, run_rank, &members[r]), 0);
        for (int r = 0; r < size; r++)
            pthread_join(threads[r], nullptr);
        pthread_barrier_destroy(&shared.barrier);
        for (const member *m = members; m < members + size; m++) {
            assert_true(m->status == DINN_OK && !m->mismatched && m->told == 100 && m->any);
            assert_memory_equal(m->on_device, members->on_device, sizeof m->on_device);
            assert_memory_equal(m->on_host, members->on_host, sizeof m->on_host);
        }
        for (size_t at = 0; at < count; at++)
            check_sum(members, size, at);
    }
    mpfr_free_cache();
}

int main(void) { RUN_TESTS(TEST(sums_are_outward_and_the_same_in_every_rank)); }
