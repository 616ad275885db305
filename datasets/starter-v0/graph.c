/* Shortest paths and spanning trees on random graphs, each found in two ways that must agree. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 300, EDGES = 1500, FAR = 1 << 28 };

struct edge {
  int from, to, weight;
};

static struct edge edges[EDGES];
static int first[NODES], next[2 * EDGES]; /* Each edge is listed at both of its ends. */

static void make_graph(uint32_t seed) {
  for (int node = 0; node < NODES; node++)
    first[node] = -1;
  for (int i = 0; i < EDGES; i++) {
    seed = seed * 22695477u + 1;
    int from = i < NODES - 1 ? i + 1 : (int)(seed >> 8) % NODES; /* The first edges connect it. */
    int to = (int)(seed >> 17) % (i < NODES - 1 ? from : NODES);
    edges[i] = (struct edge){from, to, 1 + (int)(seed >> 4) % 97};
    next[2 * i] = first[from];
    first[from] = 2 * i;
    next[2 * i + 1] = first[to];
    first[to] = 2 * i + 1;
  }
}

static int nearest_open(const int *cost, const char *closed) {
  int best = -1;
  for (int node = 0; node < NODES; node++)
    if (!closed[node] && cost[node] < FAR && (best < 0 || cost[node] < cost[best]))
      best = node;
  return best;
}

/* Dijkstra's algorithm when costs accumulate, and Prim's when they do not. */
static long grow_from(int start, int accumulate) {
  int cost[NODES];
  char closed[NODES] = {0};
  long total = 0;
  for (int node = 0; node < NODES; node++)
    cost[node] = node == start ? 0 : FAR;
  for (int node; (node = nearest_open(cost, closed)) >= 0;) {
    closed[node] = 1;
    total += cost[node];
    for (int end = first[node]; end >= 0; end = next[end]) {
      const struct edge *e = &edges[end / 2];
      int other = end % 2 ? e->from : e->to, offer = e->weight + (accumulate ? cost[node] : 0);
      if (!closed[other] && offer < cost[other])
        cost[other] = offer;
    }
  }
  return total;
}

static int relax(int *distance, int from, int to, int weight) {
  if (distance[from] + weight >= distance[to])
    return 0;
  distance[to] = distance[from] + weight;
  return 1;
}

static long bellman_ford(int start) {
  int distance[NODES];
  long total = 0;
  for (int node = 0; node < NODES; node++)
    distance[node] = node == start ? 0 : FAR;
  for (int changed = 1; changed;) {
    changed = 0;
    for (const struct edge *e = edges; e < edges + EDGES; e++)
      changed |=
          relax(distance, e->from, e->to, e->weight) | relax(distance, e->to, e->from, e->weight);
  }
  for (int node = 0; node < NODES; node++)
    total += distance[node];
  return total;
}

static int root_of(int *parent, int node) {
  while (parent[node] != node)
    node = parent[node] = parent[parent[node]];
  return node;
}

static int by_weight(const void *a, const void *b) {
  return ((const struct edge *)a)->weight - ((const struct edge *)b)->weight;
}

/* Reorders the edges, so it comes last. */
static long kruskal(void) {
  int parent[NODES];
  long total = 0;
  for (int node = 0; node < NODES; node++)
    parent[node] = node;
  qsort(edges, EDGES, sizeof *edges, by_weight);
  for (int i = 0; i < EDGES; i++) {
    int a = root_of(parent, edges[i].from), b = root_of(parent, edges[i].to);
    if (a != b) {
      parent[a] = b;
      total += edges[i].weight;
    }
  }
  return total;
}

int main(void) {
  int wrong = 0;
  for (int round = 0; round < 6; round++) {
    make_graph((uint32_t)round * 7919u + 3);
    long paths = grow_from(round, 1), tree = grow_from(round, 0);
    wrong += paths != bellman_ford(round);
    wrong += tree != kruskal();
    printf("graph %d: paths %ld, tree %ld\n", round, paths, tree);
  }
  return wrong;
}
