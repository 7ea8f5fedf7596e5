/* Starts the page. The build puts this file after all others. */
/* global Page, Profile, byId, listen, showAbout, showFindings */
"use strict";

const profile = new Profile(JSON.parse(byId("profile").textContent || ""));
byId("profile").remove(); // it may be many megabytes
showAbout(profile);
showFindings(profile);
const page = new Page(profile);
listen(page);
Object.assign(window, { page }); // for tests and benchmarks, whose scripts see only the window
