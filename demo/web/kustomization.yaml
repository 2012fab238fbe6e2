resources:
  - deployment.yaml
  - service.yaml
images:
  - name: registry.example.com/shop/web
    newTag: 1.0.0
