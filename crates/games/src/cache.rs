//! The compiled code of the games that were used last, by the hash of their files.

use std::borrow::Cow;

use hashlink::LruCache;
use parking_lot::Mutex;
use tickseal_sandbox::{Compiler, Module};
use tickseal_sim::Fault;
use tickseal_sim::format::Hash;

use crate::limits::{MAX_CACHED, MAX_CODE_BYTES};

pub(super) struct ModuleCache {
    modules: Mutex<LruCache<Hash, Module>>,
    pub(super) compiler: Compiler,
    /// One game is compiled at a time, since that takes many times its size in memory.
    compiling: Mutex<()>,
}

impl ModuleCache {
    pub(super) fn new(compiler: Compiler) -> Self {
        let modules = Mutex::new(LruCache::new(MAX_CACHED));
        Self { modules, compiler, compiling: Mutex::default() }
    }

    pub(super) fn get(&self, hash: Hash) -> Option<Module> {
        self.modules.lock().get(&hash).cloned()
    }

    /// Calls `fetch` only if the file is not cached. A bundle runs under the `build` of QuickJS.
    pub(super) fn get_or_compile<'a, E: From<Fault>>(
        &self,
        hash: Hash,
        build: &str,
        fetch: impl FnOnce() -> Result<Cow<'a, [u8]>, E>,
    ) -> Result<Module, E> {
        if let Some(code) = self.get(hash) {
            return Ok(code);
        }
        let _guard = self.compiling.lock();
        if let Some(code) = self.get(hash) {
            return Ok(code);
        }
        let code = self.compiler.compile_with(&fetch()?, build)?;
        let mut modules = self.modules.lock();
        modules.insert(hash, code.clone());
        while modules.len() > 1
            && modules.iter().map(|(_, code)| code.size()).sum::<usize>() > MAX_CODE_BYTES
        {
            modules.remove_lru();
        }
        Ok(code)
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Hex;

    use super::*;

    const WASM: &[u8] = include_bytes!("../../../examples/snakes/snakes.wasm");

    #[test]
    fn a_module_is_compiled_once_and_none_that_fails_displaces_it() {
        let cache = ModuleCache::new(Compiler::default());
        let get = |number: usize, wasm: Option<&'static [u8]>| {
            let fetch = || wasm.map(Cow::Borrowed).ok_or(Fault("missing".into()));
            cache.get_or_compile(Hex([number as u8; 32]), "", fetch).is_ok()
        };
        assert!(get(0, Some(WASM)));
        assert!((1..=MAX_CACHED).all(|number| !get(number, None) && !get(number, Some(b"text"))));
        let _other_module = cache.compiling.lock();
        assert!(get(0, None));
    }
}
