//! The requests, replies and events between wavebreak's engine and its front ends.
