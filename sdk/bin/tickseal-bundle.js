#!/usr/bin/env node
// Apart from `dist`, since npm links only a command that exists when it installs.
import '../dist/bundle/cli.js';
