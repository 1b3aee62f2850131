module.exports = require('@firebase/app-compat').default;
require('@firebase/database-compat');
