include "dialects/tile/BlockOps.td"
include "dialects/tile/Im2colOps.td"
include "dialects/tile/PackedOps.td"
include "dialects/tile/ThreadOps.td"
