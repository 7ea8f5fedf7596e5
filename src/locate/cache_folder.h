#pragma once

/* Where this user's build-id cache is or would be, or null. Free the result. */
char *build_id_cache_folder(void);
