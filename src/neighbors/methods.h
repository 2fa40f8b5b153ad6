/* The search's methods, as the tests force them through the context's hooks. */
#pragma once

typedef enum search_method { SEARCH_AS_FITS, SEARCH_BY_TREE, SEARCH_BY_PRODUCTS } search_method;
