//! The compiled code of the modules that were used last.

use std::borrow::Cow;
use std::sync::Arc;

use hashlink::LruCache;
use parking_lot::Mutex;
use tickseal_sandbox::Module;
use tickseal_sim::Fault;
use tickseal_sim::replay::Hash;

/// A running game keeps its own alive besides.
const MAX_MODULES: usize = 32;

/// Locked while its module is compiled, so that other users of that one wait, and no others.
type Entry = Arc<Mutex<Option<Module>>>;

pub(super) struct Compiled(Mutex<LruCache<Hash, Entry>>);

impl Compiled {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(MAX_MODULES)))
    }

    /// Calls `fetch` only if `module` is not here. One that cannot be fetched displaces none, since
    /// any stranger's replay can name such a module.
    pub(super) fn get_or_compile<'a>(
        &self,
        module: Hash,
        fetch: impl FnOnce() -> Result<Cow<'a, [u8]>, Fault>,
    ) -> Result<Module, Fault> {
        let entry = self.0.lock().get(&module).cloned();
        if let Some(code) = entry.and_then(|entry| entry.lock().clone()) {
            return Ok(code);
        }
        let wasm = fetch()?;
        let entry = {
            let mut entries = self.0.lock();
            let entry = entries.get(&module).cloned().unwrap_or_default();
            entries.insert(module, entry.clone());
            entry
        };
        let mut code = entry.lock();
        match &*code {
            Some(code) => Ok(code.clone()),
            None => Ok(code.insert(Module::compile(&wasm)?).clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Hex;

    use super::*;

    const WASM: &[u8] = include_bytes!("../../../../examples/snakes/snakes.wasm");

    #[test]
    fn a_module_is_compiled_once_until_enough_others_have_displaced_it() {
        let compiled = Compiled::new();
        let get = |number: usize, wasm: Option<&'static [u8]>| {
            let fetch = || wasm.map(Cow::Borrowed).ok_or(Fault("missing".into()));
            compiled.get_or_compile(Hex([number as u8; 32]), fetch).is_ok()
        };
        assert!(get(0, Some(WASM)));
        assert!((1..=MAX_MODULES).all(|number| !get(number, None)));
        assert!(get(0, None));
        assert!((1..=MAX_MODULES).all(|number| !get(number, Some(b"quick to refuse"))));
        assert!(!get(0, None));
    }
}
