// Prints the 20 greatest cumulative costs in a V8 or speedscope profile.
"use strict";
const profile = JSON.parse(require("fs").readFileSync(process.argv[2], "utf8"));

function ofNodes({ nodes, samples }) {
  const hits = new Float64Array(nodes.length + 1);
  for (const id of samples) hits[id]++;
  const functions = new Map();
  function visit(id) {
    const { callFrame, children = [] } = nodes[id - 1];
    let own = functions.get(callFrame.functionName);
    if (!own) functions.set(callFrame.functionName, (own = { cost: 0, open: 0 }));
    own.open++;
    let cost = hits[id];
    for (const child of children) cost += visit(child);
    if (--own.open === 0) own.cost += cost;
    return cost;
  }
  nodes[0].children.forEach(visit);
  return Array.from(functions, ([name, { cost }]) => [cost, name]);
}

function ofStacks({ profiles, shared: { frames } }) {
  const costs = new Float64Array(frames.length);
  const lastSeen = new Uint32Array(frames.length);
  let number = 0;
  for (const { samples, weights } of profiles) {
    samples.forEach((stack, i) => {
      number++;
      for (const frame of stack) {
        if (lastSeen[frame] !== number) costs[frame] += weights[i];
        lastSeen[frame] = number;
      }
    });
  }
  return frames.map(({ name }, frame) => [costs[frame], name]);
}

const rows = profile.nodes ? ofNodes(profile) : ofStacks(profile);
for (const row of rows.sort((a, b) => b[0] - a[0]).slice(0, 20)) console.log(...row);
