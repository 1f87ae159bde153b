include "dialects/tile/BlockOps.td"
include "dialects/tile/ThreadOps.td"
