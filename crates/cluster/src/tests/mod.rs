mod contract;
mod node;
mod redis_server;
mod virtual_time;
