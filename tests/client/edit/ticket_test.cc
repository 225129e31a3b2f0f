#include <gtest/gtest.h>

#include "client/ticket_impl.h"

namespace remora::test {
namespace {

TEST(TicketTest, TicketsAreBounded) {
  const TicketBook book;
  std::vector<std::shared_ptr<Ticket::Impl>> held(TicketBook::kMaxTickets);
  for (auto& ticket : held) ticket = book.Issue().value();
  EXPECT_TRUE(absl::IsResourceExhausted(book.Issue().status()));
  held.pop_back();
  EXPECT_TRUE(book.Issue().ok());
}

}  // namespace
}  // namespace remora::test
