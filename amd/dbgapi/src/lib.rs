//! Safe access to AMD's debug library, loaded at run time.
