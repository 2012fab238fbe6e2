image: registry.example.com/shop/cache:7.2.0
storage: 1Gi
