unspool_layer(screen USES output LIBRARIES ncursesw tinfo)
