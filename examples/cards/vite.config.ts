import { tickseal } from 'tickseal/vite';

export default { plugins: [tickseal()] };
