// remora token
#include "proto/token/token.h"

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/connection_flags.h"

namespace remora::cli {
namespace {

class TokenCommand final : public Command {
  void Declare(Flags& flags) override {
    flags.Add("--key-file", &key_file_, "Holds the secret of one of the server's signing keys")
        .Value("FILE")
        .Required();
    flags.Add("--world", &grant_.worlds, "The worlds that it is for; 'match-*' names many")
        .Value("NAME")
        .Required();
    flags.Add("--role", &role_, "What it allows")
        .OneOf({"viewer", "contributor", "player", "editor"});
    flags
        .Add("--subject", &grant_.subject,
             "The player, who owns what it adds and whom the server's limits follow")
        .Value("NAME");
    flags.Add("--seconds", &seconds_, "How long it lasts").Value("S").Within(1, 1e9);
  }

  absl::Status Run() override {
    const absl::StatusOr<std::string> key = ReadSecretFile(key_file_);
    if (!key.ok()) return key.status();
    if (key->size() < kShortestSigningKey || key->find_first_of(" \n") != std::string::npos) {
      return absl::InvalidArgumentError(absl::StrCat(key_file_, " must hold only the secret, of ",
                                                     kShortestSigningKey, " characters or more"));
    }
    grant_.role = ParseRole(role_).value();
    if (grant_.role == Role::kPlayer && !IsPlayerName(grant_.subject)) {
      return absl::InvalidArgumentError("--role player needs the player's name in --subject");
    }
    grant_.expires = absl::Now() + absl::Seconds(seconds_);
    std::puts(SignToken(grant_, *key).c_str());
    return absl::OkStatus();
  }

  std::string key_file_;
  std::string role_ = "viewer";
  int seconds_ = 3600;
  Grant grant_;
};

}  // namespace

std::unique_ptr<Command> MakeTokenCommand() { return std::make_unique<TokenCommand>(); }

}  // namespace remora::cli
