/* The search's methods, as the tests force them through the context's hooks. */
#pragma once

typedef enum search_method {
    SEARCH_AS_FITS,
    SEARCH_BY_TREE,
    SEARCH_IN_BULK, /* by the tree, in which DBSCAN counts whole nodes */
    /* The rest are by products. */
    SEARCH_BY_PRODUCTS,
    SEARCH_BY_PREFIX,
    SEARCH_BY_BOTH, /* DBSCAN tries the tree, and gives it up at the first long walk */
} search_method;
