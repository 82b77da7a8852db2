// librdkafka's mock cluster writes no transaction markers, but it stores any batch that it is sent.
#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

namespace quern::testing {

inline std::string BigEndian(int64_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
  return out;
}

inline std::string WithLength(const std::string& bytes, int length_bytes) {
  return BigEndian(static_cast<int64_t>(bytes.size()), length_bytes) + bytes;
}

// A control batch in the record format 2, whose one record says COMMIT.
inline std::string CommitMarkerBatch() {
  constexpr int kTransactionalControl = 0x30;
  const std::string key = BigEndian(0, 2) + BigEndian(1, 2);  // Version, and type.
  const std::string value(6, '\0');                           // Version, and coordinator epoch.
  // Lengths within a record are zigzag varints. Attributes and two deltas lead; no headers follow.
  const auto sized = [](const std::string& bytes) {
    return static_cast<char>(2 * bytes.size()) + bytes;
  };
  const std::string record = sized(std::string(3, '\0') + sized(key) + sized(value) + '\0');
  std::string batch = BigEndian(0, 4) + '\2';  // Leader epoch, and format.
  batch += BigEndian(0, 4);                    // The CRC, which nobody here checks.
  batch += BigEndian(kTransactionalControl, 2);
  batch += std::string(4 + 8 + 8, '\0');  // Last offset delta, and two times.
  batch += BigEndian(-1, 8) + BigEndian(-1, 2) + BigEndian(-1, 4);  // Producer, epoch, sequence.
  batch += BigEndian(1, 4) + record;
  return BigEndian(0, 8) + WithLength(batch, 4);
}

// Sends one in a Produce request of version 3, to the mock broker at "127.0.0.1:port".
inline void SendCommitMarker(const std::string& broker, const std::string& topic, int partition) {
  std::string request = BigEndian(0, 2) + BigEndian(3, 2) + BigEndian(1, 4) + WithLength("test", 2);
  request += BigEndian(-1, 2) + BigEndian(1, 2) + BigEndian(60'000, 4);  // No id; acks; timeout.
  request += BigEndian(1, 4) + WithLength(topic, 2) + BigEndian(1, 4) + BigEndian(partition, 4);
  request = WithLength(request + WithLength(CommitMarkerBatch(), 4), 4);

  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(std::stoi(broker.substr(broker.rfind(':') + 1))),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ASSERT_EQ(connect(link, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  EXPECT_EQ(write(link, request.data(), request.size()), std::ssize(request));
  char reply = 0;
  EXPECT_EQ(read(link, &reply, 1), 1);
  close(link);
}

}  // namespace quern::testing
