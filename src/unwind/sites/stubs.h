/* The linker's PLT and IPLT stubs. Only GNU ld on x86-64 writes tables for them. */
#pragma once

#include "unwind/analysis/code.h"
#include "unwind/rule.h"

bool is_in_stubs(const struct code *code, uint64_t address);
/* For an interrupted frame; stubs make no calls. */
bool find_stub_rule(const struct code *code, uint64_t address, struct rule *rule);
