"""Runs one phase of an hshift job on Spark: a process for each batch of tasks."""

import subprocess
import sys

from pyspark import SparkConf, SparkContext, SparkFiles

binary, launch = sys.argv[1:3]
batches, slots, process_mib = map(int, sys.argv[3:])


def run(batch):
    command = [SparkFiles.get(binary), "task", "--launch", SparkFiles.get(launch)]
    ended = subprocess.run(command, input=b"%d\n" % batch, stderr=subprocess.PIPE)
    if ended.returncode != 0:
        lines = ended.stderr.decode(errors="replace").splitlines()
        said = "\n".join(line for line in lines if not line.startswith("reporter:"))
        raise RuntimeError("batch %d ended with code %d: %s" % (batch, ended.returncode, said[:4000]))


conf = SparkConf()
cpus = int(conf.get("spark.task.cpus", "1"))
per_executor = max(int(conf.get("spark.executor.cores", "1")) // cpus, 1)
# The processes live outside the executor's heap, which needs 384 MiB there itself.
conf.setIfMissing("spark.executor.memoryOverhead", "%dm" % (per_executor * process_mib + 384))
if slots:
    executors = max(slots // per_executor, 1)
    conf.set("spark.cores.max", max(slots, per_executor) * cpus)
    conf.set("spark.executor.instances", executors)
    conf.set("spark.dynamicAllocation.maxExecutors", executors)

with SparkContext(conf=conf) as spark:
    spark.parallelize(range(batches), batches).foreach(run)
