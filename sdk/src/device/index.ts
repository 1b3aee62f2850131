export { type DeviceLogin, deviceLogin, type DeviceLoginOptions } from './device-login.js';
