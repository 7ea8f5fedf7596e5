unspool_layer(base LIBRARIES Threads::Threads)
