//! A pass as a compile-time kernel argument, by which CubeCL identifies the compiled kernel.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use cubecl::hash::{StableHash, StableHasher};

use crate::plan::Pass;

/// A pass with a precomputed hash. CubeCL hashes it at each launch; hashing every field would outlast that.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Blueprint {
    pass: Arc<Pass>,
    /// The same in every process, since it also names the kernel in the cache on disk.
    digest: StableHash,
}

impl Blueprint {
    pub fn new(pass: Pass) -> Self {
        Self { digest: StableHasher::hash_one(&pass), pass: Arc::new(pass) }
    }

    pub fn pass(&self) -> &Pass {
        &self.pass
    }
}

impl Hash for Blueprint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}
