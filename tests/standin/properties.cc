// Preloaded into Debian's adbd, which reads its settings from properties that only it can set.
// Naming one TCP address also keeps it from listening on vsock, which no namespace confines.
#include <cstdlib>
#include <string>

namespace android::base {
bool SetProperty(const std::string& key, const std::string& value);
}

__attribute__((constructor)) static void set_properties() {
    android::base::SetProperty("service.adb.listen_addrs", "tcp:5555");
    android::base::SetProperty("ro.product.name", "standin");
    android::base::SetProperty("ro.product.model", "Standin");
    android::base::SetProperty("ro.product.device", "standin");
    unsetenv("LD_PRELOAD");
    unsetenv("LD_LIBRARY_PATH");
}
