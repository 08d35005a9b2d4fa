// Encodes, decodes and ranks generated orders: a small program to profile.
"use strict";

function makeOrders(count) {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  return Array.from({ length: count }, (_, id) => ({
    id,
    customer: `customer-${below(5000)}`,
    prices: Array.from({ length: 1 + below(8) }, () => below(10000) / 100),
  }));
}

function sendAndReceive(orders) {
  return JSON.parse(JSON.stringify(orders));
}

function rankCustomers(orders) {
  const totals = new Map();
  for (const { customer, prices } of orders) {
    totals.set(customer, prices.reduce((sum, price) => sum + price, totals.get(customer) ?? 0));
  }
  return [...totals].sort((a, b) => b[1] - a[1]);
}

function main() {
  console.log(rankCustomers(sendAndReceive(makeOrders(100000)))[0]);
}

setTimeout(main, 20);
