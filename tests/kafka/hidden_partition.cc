// librdkafka's mock cluster cannot add a partition to a topic. Linked into the example, this stands
// in for that: the topic's last partition stays out of sight while the file "hidden" exists.
#include <dlfcn.h>
#include <librdkafka/rdkafka.h>
#include <unistd.h>

rd_kafka_resp_err_t rd_kafka_metadata(rd_kafka_t* rk, int all_topics, rd_kafka_topic_t* only_rkt,
                                      const rd_kafka_metadata_t** metadatap, int timeout_ms) {
  const auto real = reinterpret_cast<decltype(&rd_kafka_metadata)>(dlsym(RTLD_NEXT, __func__));
  const rd_kafka_resp_err_t error = real(rk, all_topics, only_rkt, metadatap, timeout_ms);
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR && access("hidden", F_OK) == 0) {
    --(*metadatap)->topics[0].partition_cnt;
  }
  return error;
}
