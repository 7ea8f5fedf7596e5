#pragma once

/* Where this user's build-id cache is or would be, or null. Free the result. */
char *build_id_cache_folder(void);

/* Its folder of links to files that have no build-id. */
#define BUILD_ID_CACHE_ALIASES ".without-id"
