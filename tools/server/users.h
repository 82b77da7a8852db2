// Who may log in, and with which connection options.
#pragma once

#include <istream>
#include <map>
#include <string>
#include <vector>

#include "scram.h"

namespace quern::server {

struct User {
  Verifier verifier;
  std::vector<std::string> options;  // Each is "key=value".
  std::string origin;                // Where it was defined, for errors.
};

class Users {
 public:
  // Throws if the name is taken.
  void Add(const std::string& name, User user);
  // Each line has a name, a verifier and any options. `path` is for errors.
  void Read(std::istream& file, const std::string& path);

  // For a name that is not known, a user whom no password matches. So the answers of the server do
  // not tell which names exist.
  User Find(const std::string& name) const;
  const std::map<std::string, User>& all() const { return users_; }

 private:
  std::map<std::string, User> users_;
  std::string decoy_seed_ = RandomBytes(32);
};

}  // namespace quern::server
