//! The compiled code of the modules that were used last.

use std::borrow::Cow;

use hashlink::LruCache;
use parking_lot::Mutex;
use tickseal_sandbox::{Compiler, Module};
use tickseal_sim::Fault;
use tickseal_sim::replay::Hash;

/// A running game keeps its code alive even after the cache has dropped it.
const MAX_MODULES: usize = 32;
/// The code of all cached modules together. The newest module stays whatever its size.
const MAX_CODE_BYTES: usize = 48 << 20;

pub(super) struct ModuleCache {
    modules: Mutex<LruCache<Hash, Module>>,
    /// One module is compiled at a time, since that takes many times its size in memory.
    compiler: Mutex<Compiler>,
}

impl ModuleCache {
    pub(super) fn new(compiler: Compiler) -> Self {
        Self { modules: Mutex::new(LruCache::new(MAX_MODULES)), compiler: Mutex::new(compiler) }
    }

    pub(super) fn get(&self, module: Hash) -> Option<Module> {
        self.modules.lock().get(&module).cloned()
    }

    /// Calls `fetch` only if `module` is not cached.
    pub(super) fn get_or_compile<'a>(
        &self,
        module: Hash,
        fetch: impl FnOnce() -> Result<Cow<'a, [u8]>, Fault>,
    ) -> Result<Module, Fault> {
        if let Some(code) = self.get(module) {
            return Ok(code);
        }
        let compiler = self.compiler.lock();
        if let Some(code) = self.get(module) {
            return Ok(code);
        }
        let code = compiler.compile(&fetch()?)?;
        let mut modules = self.modules.lock();
        modules.insert(module, code.clone());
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
            cache.get_or_compile(Hex([number as u8; 32]), fetch).is_ok()
        };
        assert!(get(0, Some(WASM)));
        assert!((1..=MAX_MODULES).all(|number| !get(number, None) && !get(number, Some(b"text"))));
        let _other_module = cache.compiler.lock();
        assert!(get(0, None));
    }
}
