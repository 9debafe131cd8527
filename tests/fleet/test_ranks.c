#include "fleet/fleet.h"

/* Rank R touches 100 pages in one function, and 200 R in another. */
#define RANK_SCRIPT "touch_pages 100 $((200 * ${PMI_RANK:-${OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}))"

static json_t *imbalance_of(const char *arguments)
{
    json_t *report =
        parse_json(shell_ok("pevkit report --no-inline --format json %s", arguments).out);
    return json_object_get(json_array_get(json_object_get(report, "events"), 0), "imbalance");
}

static void check_three_ranks(void)
{
    int least_rank;
    int least;
    int mean;
    int most_rank;
    int most;
    const char *function;
    assert_int_equal(json_unpack(imbalance_of("perf.data.[012]"), "{s[{ss s{s{sisi} si s{sisi}}}]}",
                                 "functions", "function", &function, "self", "least", "rank",
                                 &least_rank, "weight", &least, "mean", &mean, "most", "rank",
                                 &most_rank, "weight", &most),
                     0);
    assert_string_equal(function, "uneven_work");
    assert_string_equal(format("%d@%d %d %d@%d", least, least_rank, mean, most, most_rank),
                        "0@0 200 400@2");
    const char *text = shell_ok("pevkit report --no-inline . | head -8").out;
    assert_contains(text, "3 ranks: rank 2 on ");
    assert_contains(text, "         0 0          200       400 2     uneven_work\n");
    assert_contains(shell_ok("pevkit report --no-inline -n -s rank,sym .").out,
                    " 400  2     uneven_work");
}

TEST(mpich_ranks_show_their_imbalance)
{
    skip_unless_installed("mpirun.mpich");
    shell_ok("mpirun.mpich -n 3 " RECORD_FAULTS " -- sh -c 'exec " RANK_SCRIPT "' < /dev/null");
    check_three_ranks();
}

TEST(slurm_ranks_show_their_imbalance)
{
    shell_ok("for r in 0 1 2; do SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=3 "
             "SLURM_PROCID=$r " RECORD_FAULTS " -- sh -c 'exec " RANK_SCRIPT "' || exit; done");
    check_three_ranks();
}

TEST(hosts_are_compared_when_there_are_no_ranks)
{
    if (shell("unshare -u true").status != 0)
        skip_because("a host name of its own needs a UTS namespace");
    shell_ok("for n in 100 500; do unshare -u sh -c \"hostname node$n && " RECORD_FAULTS
             " -o %%h.data -- touch_pages 10 $n\" || exit; done");
    assert_contains(shell_ok("pevkit report .").out, "2 hosts: node500 has the most");
    assert_contains(shell_ok("pevkit report -s host --format json .").out, "\"node100\"");
    assert_null(imbalance_of("node100.data node100.data"));
}

TEST(ranks_never_share_a_file)
{
    shell_ok(
        "for r in 0 1; do OMPI_COMM_WORLD_SIZE=2 OMPI_COMM_WORLD_RANK=$r pevkit profile -- true;"
        "PMI_RANK=$r pevkit record -o own$r.data -- true;"
        "PMI_RANK=$r pevkit record -o /dev/null -- true; done");
    shell_ok("PMI_RANK=0 PMI_SIZE=1 pevkit record -o alone -- true;"
             "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0 pevkit record -o batch -- true");
    assert_string_equal(shell_ok("echo *").out, "alone batch own0.data own1.data perf.data.0 "
                                                "perf.data.1 pevkit.0.html pevkit.1.html\n");
}

TEST_MAIN(CASE(mpich_ranks_show_their_imbalance), CASE(slurm_ranks_show_their_imbalance),
          CASE(hosts_are_compared_when_there_are_no_ranks), CASE(ranks_never_share_a_file))
