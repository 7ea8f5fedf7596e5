/* Where only a vDSO can come from: the recording, this process, and a cache without an id to go by. */
#pragma once

#include "locate/search/search.h"

void try_vdsos(struct file_search *search);
